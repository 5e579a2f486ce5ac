"""WeLoom: chat exports in; a searchable memory, cited reports and a twin out."""

__version__ = "0.1.0"
