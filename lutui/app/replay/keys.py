"""The replay screen's keys, in the groups that the help lists."""

from textual.binding import Binding

_FOOTER = {  # the keys that it lists, from each width on
    0: ("right", "tab", "s", "a", "V", "l", "question_mark", "q", "escape"),
    90: ("space",),
    115: ("o", "A"),
    190: ("right_square_bracket", "plus", "r", "k", "w"),
}


def footer_keys(width: int) -> set[str]:
    return {key for least, keys in _FOOTER.items() if width >= least for key in keys}


def _key(keys: str, action: str, name: str, about: str, display: str | None = None) -> Binding:
    return Binding(keys, action, name, tooltip=about, key_display=display)


_PANELS = "pseudocode", "costs", "bounds", "plot", "item's details", "odds of being last"

GROUPS = {
    "Travel": [
        _key("space", "play", "Play", "Play or pause"),
        _key("right", "step(1)", "Step", "One line of the pseudocode on", "→"),
        _key("left", "step(-1)", "Step back", "One line back"),
        _key("full_stop,shift+right", "swap(1)", "Next swap", "One swap on", "."),
        _key("comma,shift+left", "swap(-1)", "Previous swap", "One swap back", ","),
        _key("right_square_bracket,pagedown", "request(1)", "Next request", "One request on", "]"),
        _key(
            "left_square_bracket,pageup", "request(-1)", "Previous request", "One request back", "["
        ),
        _key("plus,equals_sign", "speed(1)", "Faster", "Play faster", "+"),
        _key("minus", "speed(-1)", "Slower", "Play slower", "-"),
        _key("home", "rewind(False)", "Start", "Go to the start"),
        _key("end", "rewind(True)", "End", "Go to the end"),
        _key("g", "ask('go_to')", "Go to request", "Go to a request by its number"),
        _key("n", "jump('repair', 1)", "Next paid swap", "The algorithm's next paid swap"),
        _key("N", "jump('repair', -1)", "Previous paid swap", "The previous such swap"),
        _key("h", "jump('heads', 1)", "Next heads", "The next coin that falls heads"),
        _key("H", "jump('heads', -1)", "Previous heads", "The previous such coin"),
        _key("c", "jump('call', 1)", "Closest call ahead", "The later request nearest its bound"),
        _key("C", "jump('call', -1)", "Closest call behind", "The earlier such request"),
    ],
    "Look": [
        _key("tab", "panels", "Panels", "The panels in turn, beside the pseudocode"),
        _key("z", "lecture_view", "Lecture view", "No panels, or as many as fit"),
        *(
            _key(str(number), f"panel({number})", f"Panel: {name}", f"Show or hide the {name}")
            for number, name in enumerate(_PANELS, 1)
        ),
        _key("v", "plot", "Plot totals or ratios", "Plot costs, or costs over PRED's"),
        _key("down", "select(1)", "Select next item", "Select the next item"),
        _key("up", "select(-1)", "Select previous item", "Select the previous item"),
        _key("slash", "ask('find')", "Find item", "Select an item by its name", "/"),
        _key("V", "verify", "Verify", "Check the algorithm's claims on this trace"),
        _key("x", "deselect", "Deselect", "Follow the action again"),
    ],
    "Change": [
        _key("s", "ask('scenes')", "Scenes", "Open a scene of the course"),
        _key("o", "ask('source')", "Open", "Open a file, a sample or a generator"),
        _key("A", "ask('algorithm')", "Algorithm", "Put another algorithm on stage"),
        _key("r", "ask('rivals')", "Rivals", "Show or hide other algorithms"),
        _key("a", "adversary", "Adversary", "Pick the next request, PRED's move and the coin"),
        _key("u", "restore", "Restore", "Go back to the trace as it was"),
        _key("p", "ask('predictor')", "Predictor", "Choose the predictor"),
        _key("e", "ask('eps')", "Epsilon", "Change ε"),
        _key("d", "ask('seed')", "Seed", "Change the seed"),
        _key("m", "cost_model", "Cost model", "Switch between the full and partial models"),
        _key("k", "ask('note')", "Caption", "Write a caption for this request"),
        _key("w", "ask('save')", "Save", "Save this run as a trace, with its captions"),
        _key("question_mark,f1", "help", "Help", "What the screen means, and every key", "?"),
    ],
}
