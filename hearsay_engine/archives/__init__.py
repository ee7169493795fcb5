"""Recordings inside zip and tar archives and mail. Nothing here imports numpy or FFmpeg.

A member's path is its archive's, then `!/`, then its name: `inbox/mail.eml!/chat.zip!/note.opus`.
`Engine.score`, playback and the HTML report take such a path like any other. Names hold no `..` or
empty part, so `os.path.abspath` leaves them alone, and they stay the same while the archive does.

    kind = kind_of(path)        # Reads 16 kB. Raises OSError.
    if kind == "other":         # Plainly no recording, by both name and content: a note, a picture.
        ...
    elif kind == "archive":     # Or mail.
        for member in list_members(path, config.unpacking):
            member.path, member.sha256, member.size, member.metadata, member.problem

`list_members` parses in a process of its own, under a cap on memory and time, so call it from a thread
that may wait. It leaves out what is plainly no recording, so the list may be empty. Bad content never
raises: a member with a `problem` cannot be scored, and should be shown as failed with that sentence.
Where the fault is the archive's own (cut short, past a limit), that member's path is the archive's.

`open_recording(path, config.unpacking)` opens a member, or an ordinary file, for reading and seeking.
`file_on_disk(path)` gives the file to `stat`, watch or hand to another program for either.
"""

from hearsay_engine.archives.entries import Unpacking
from hearsay_engine.archives.kinds import Kind, kind_of
from hearsay_engine.archives.listing import Member, list_members
from hearsay_engine.archives.opening import INSIDE, file_on_disk, open_recording, open_regular

__all__ = [
    "INSIDE",
    "Kind",
    "Member",
    "Unpacking",
    "file_on_disk",
    "kind_of",
    "list_members",
    "open_recording",
    "open_regular",
]
