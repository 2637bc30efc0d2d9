"""What the shell offers for an argument. If none of these matches what is typed, it offers files."""


def shipped_models() -> list[str]:
    from semcomp.serialization.config import SHIPPED

    return list(SHIPPED)
