"""The twins over HTTP."""

from fastapi import APIRouter

router = APIRouter()
