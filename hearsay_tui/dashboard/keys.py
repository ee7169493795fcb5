"""Every command of the dashboard. The key bindings, the help and the palette all come from here."""

from typing import NamedTuple

from textual.binding import Binding


class Command(NamedTuple):
    keys: str
    shown: str
    action: str
    about: str
    footer: str = ""


GROUPS = {
    "Move": [
        Command("j", "j ↓", "move(1)", "Next file"),
        Command("k", "k ↑", "move(-1)", "Previous file"),
        Command("g", "g", "move(-1000000000)", "First file"),
        Command("G", "G", "move(1000000000)", "Last file"),
        Command("n", "n", "next_to_review", "Next flagged or uncertain file with no mark", "Next"),
        Command("enter", "Enter", "open", "Open the file's detail"),
        Command("escape", "Esc", "back", "Back; clear the filter or the selection"),
        Command("tab", "Tab", "other_pane", "Switch between list and detail"),
    ],
    "Find": [
        Command("right,l", "l → 1-6", "step_tab(1)", "Next tab"),
        Command("left,h", "h ←", "step_tab(-1)", "Previous tab"),
        Command("slash", "/", "filter", "Search names, metadata and words", "Search"),
        Command("s", "s", "sort", "Sort by arrival, score, name or length"),
        Command("S", "S", "reverse", "Reverse the order"),
        Command("v", "v", "like_voices", "Find recordings with a like voice"),
        Command("space", "Space", "select", "Select or unselect the file"),
    ],
    "Examine": [
        Command("r", "r", "rerun", "Re-run with chosen detectors", "Re-run"),
        Command("p", "p", "play", "Play the file or the chosen stretch; stop", "Play"),
        Command("right_square_bracket", "]", "stretch(1)", "Choose the next suspect stretch"),
        Command("left_square_bracket", "[", "stretch(-1)", "Choose the previous suspect stretch"),
        Command("w", "w", "words", "Show or hide the words; transcribe if need be", "Words"),
        Command("x", "x", "unfold", "Show or hide what each detector said"),
        Command("d", "d", "features", "Show or hide every feature"),
    ],
    "Decide": [
        Command("f", "f", "mark('synthetic')", "Mark confirmed synthetic (fake)", "Mark fake"),
        Command("c", "c", "mark('real')", "Mark confirmed real", "Mark real"),
        Command("m", "m", "mark('unsure')", "Mark unsure (maybe)"),
        Command("a", "a", "note", "Add a note"),
        Command("u", "u", "undo", "Undo your last mark or note"),
        Command("o", "o", "own_prompt", "Teach the chosen stretch as an own prompt"),
    ],
    "Hand on": [
        Command("e", "e", "export(False)", "Write the HTML report"),
        Command("E", "E", "export(True)", "Write it for the public: no names, paths or notes"),
        Command("y", "y", "copy", "Copy the file's path"),
    ],
    "Dashboard": [
        Command("t", "t", "toggle_dark", "Switch between dark and light"),
        Command("ctrl+p,colon", "Ctrl+P :", "command_palette", "Command palette"),
        Command("question_mark", "?", "help", "Help", "Help"),
        Command("q", "q", "quit", "Quit", "Quit"),
    ],
}
COMMANDS = [command for group in GROUPS.values() for command in group]
_ON_APP = {"toggle_dark", "command_palette", "quit"}


def target(command: Command) -> str:
    return f"{'app' if command.action in _ON_APP else 'screen'}.{command.action}"


def bindings() -> list[Binding]:
    return [
        Binding(command.keys, target(command), command.footer, show=bool(command.footer))
        for command in COMMANDS
    ]
