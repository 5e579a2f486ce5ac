"""What the memory's routes accept. An unknown field is refused: a misspelt `persona_id` must not pick a partition."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from weloom_pipeline.memory.model import TEXT_LIMIT, Domain, MemoryKind, Status
from weloom_pipeline.memory.recording import EVENT_LIMIT, Category, Role
from weloom_pipeline.store.partitions import NAME_LIMIT

Id = Annotated[int, Field(ge=1, le=2**53)]
Name = Annotated[str, Field(min_length=1, max_length=300)]
Text = Annotated[str, Field(min_length=1, max_length=TEXT_LIMIT)]
Share = Annotated[float, Field(ge=0, le=1)]
PartitionName = Annotated[str | None, Field(min_length=1, max_length=NAME_LIMIT)]

_SYNONYMS = {"content": "text", "memory_type": "kind", "type": "kind", "entity_key": "key"}


def _example(**payload: object) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [payload]})  # type: ignore[list-item]


class Partitioned(BaseModel):
    model_config = ConfigDict(extra="forbid")

    persona_id: PartitionName = None
    project_id: PartitionName = None


class Paged(Partitioned):
    before: Id | None = Field(None, description="The last page's `next_before`.")
    limit: int = Field(50, ge=1, le=500)


class Browse(Paged):
    kind: MemoryKind | None = None
    domain: Domain | None = None
    status: Status | Literal["all"] = "active"


class Described(Partitioned):
    kind: MemoryKind | None = None
    domain: Domain | None = None
    importance: Share | None = None
    confidence: Share | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_synonyms(cls, given: Any) -> Any:
        return {_SYNONYMS.get(name, name): value for name, value in given.items()} if isinstance(given, dict) else given


class NewMemory(Described):
    """What is left out is worked out by the rules."""

    model_config = _example(text="我对花生过敏")

    text: Text
    subject: Name | None = None
    key: Name | None = None
    emotion: Name | None = None
    trigger: Name | None = None
    valid_from: datetime | None = None
    event_id: Name | None = Field(None, description="The event or message that it rests on.")
    quote: Text | None = Field(None, description="The exact words in that event.")


class KeyedMemory(NewMemory):
    model_config = _example(text="回答请用中文", kind="preference", key="response_language")

    key: Name


class Correction(Described):
    model_config = _example(text="我住在成都")

    text: Text | None = None
    status: Literal["active", "done", "cancelled", "archived"] | None = None


class Merge(Partitioned):
    model_config = _example(memory_ids=[1, 2])

    memory_ids: list[Id] = Field(min_length=2, max_length=50)
    text: Text | None = None


class Search(Partitioned):
    model_config = _example(query="回顾这周六孩子口腔复查的安排", primary_domain="family", top_k=5)

    query: Text
    top_k: int = Field(5, ge=1, le=100)
    primary_domain: Domain | None = None
    allow_cross_domain: bool = True
    kinds: list[MemoryKind] = Field([], max_length=6)
    as_of: datetime | None = Field(None, description="What was true then.")
    history: bool = Field(False, description="Closed versions too.")


class Said(BaseModel):
    role: Role
    content: str | None = Field(max_length=EVENT_LIMIT)
    category: Category = "conversation"
    event_id: Name | None = Field(None, description="Makes sending it again harmless.")
    occurred_at: datetime | None = None


class Memorize(Partitioned):
    model_config = _example(conversation=[{"role": "user", "content": "这周六上午十点带孩子去口腔复查。"}])

    conversation: list[Said] = Field(min_length=1, max_length=1000)
    preferred_domain: Domain | None = None
    auto_commit: bool = Field(True, description="False only shows the candidates, and stores nothing.")
    background: bool = Field(False, description="Answer once the words are saved, and extract afterwards.")
    source: Name = "http"
    session_id: Name = "default"


class Consolidate(Partitioned):
    model_config = _example(dry_run=True)

    dry_run: bool = False
    delete_sensitive: bool = True
    delete_garbled: bool = True
    dedupe_exact: bool = True
    resolve_entity_conflicts: bool = True
    expire_doubtful: bool = True
    fold_fragments: bool = True


class Extract(Partitioned):
    model_config = _example(limit=20)

    limit: int = Field(20, ge=1, le=1000)
    retry: bool = Field(False, description="Take the messages that failed before.")


class State(BaseModel):
    """Where a piece of work stands."""

    model_config = ConfigDict(extra="forbid")

    goal: Text
    completed: list[Text] = []
    pending: list[Text] = []
    constraints: list[Text] = []
    next_step: str = ""


class SaveCheckpoint(Partitioned):
    model_config = _example(state={"goal": "做完个人网站", "next_step": "检查导航"})

    state: State
    covered_event: Name | None = None
    session_id: Name | None = None


class Resume(Partitioned):
    model_config = _example(query="接下来要做什么", budget=2000)

    query: str = Field("", max_length=TEXT_LIMIT)
    budget: int = Field(2000, ge=1, le=1_000_000, description="Tokens.")
