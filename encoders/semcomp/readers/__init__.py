"""Files and a table's rows as passages, each with its heading and page. A format's library is imported when needed."""

from semcomp.readers.document import Chunk, Document, Unreadable
from semcomp.readers.files import VERSION, read_file, read_row
from semcomp.readers.folder import Entry, Listing, list_folder

__all__ = ["VERSION", "Chunk", "Document", "Entry", "Listing", "Unreadable", "list_folder", "read_file", "read_row"]
