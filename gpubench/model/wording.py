"""Words that messages and reports share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Subjects and logs are other people's text, and must not steer a terminal or break a document."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)
