"""Colours that colour-blind readers can tell apart: Okabe and Ito's, paired with shapes where there are many."""

BLUE, ORANGE, GREEN, PINK, SKY, RED, SLATE = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#3d4654"
INK, MUTED, FAINT, RULE = "#1c2430", "#5b6675", "#b4bcc7", "#e4e8ed"

COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, SLATE)
SHAPES = ("circle", "square", "triangle", "diamond")


def style_of(group: int) -> tuple[str, str]:
    """The colour and shape of a group numbered from 1. A pair comes round again after 28. Group 0 is unknown."""
    return (COLOURS[(group - 1) % len(COLOURS)], SHAPES[(group - 1) % len(SHAPES)]) if group else (FAINT, "circle")


def outline(shape: str, radius: float) -> str:
    """SVG path commands, from the centre, for a shape about as heavy as a circle of this radius."""
    path, steps = {
        "square": ("m{} {}h{}v{}h{}z", (-0.9, -0.9, 1.8, 1.8, -1.8)),
        "triangle": ("m0 {}l{} {}h{}z", (-1.3, 1.25, 2.2, -2.5)),
        "diamond": ("m0 {}l{} {} {} {} {} {}z", (-1.3, 1.3, 1.3, -1.3, 1.3, -1.3, -1.3)),
    }[shape]
    return path.format(*(f"{step * radius:.3g}" for step in steps))
