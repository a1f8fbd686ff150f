"""How long work tells the user what it is doing, without printing."""


class Progress:
    """Ignores everything. The command line passes a subclass that draws; any thread may call it."""

    def start(self, label: str, total: int) -> None:
        """Begins a stage of `total` steps, ending the one before."""

    def advance(self, steps: int = 1) -> None:
        """Some steps of the current stage are done."""

    def say(self, message: str) -> None:
        """A notice that stays on the screen."""
