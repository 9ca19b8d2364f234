"""Draws a prompt beside its inpainting."""

from textwrap import wrap

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from improv_train.settings import IMAGE_PX

PANEL_PX = 2 * IMAGE_PX
MARGIN_PX = 28
LINE_PX = 28
FONT_PX = 19
FRAME_PX = 3
LINE_CHARACTERS = 100
MAX_LINES = 8
INK, ACCENT, EMPTY = "#24292f", "#e8590c", "#e9ecef"


def draw_picture(prompt: Image.Image, inpainted: Image.Image, hole: Image.Image, text: str) -> Image.Image:
    hole = hole.convert("L").resize((PANEL_PX, PANEL_PX), Image.Resampling.NEAREST)
    asked, answered = (canvas.resize(hole.size, Image.Resampling.LANCZOS) for canvas in (prompt, inpainted))
    asked.paste(EMPTY, mask=hole)
    frame = _frame(hole)

    lines = wrap(f'Text: "{text}"', LINE_CHARACTERS, max_lines=MAX_LINES) if text else []
    top = MARGIN_PX + LINE_PX
    bottom = top + PANEL_PX
    size = (2 * PANEL_PX + 3 * MARGIN_PX, bottom + LINE_PX * len(lines) + MARGIN_PX)
    picture = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(FONT_PX)
    for column, (title, panel) in enumerate([("The prompt", asked), ("The model's answer", answered)]):
        left = MARGIN_PX + column * (PANEL_PX + MARGIN_PX)
        draw.text((left, MARGIN_PX), title, INK, font)
        panel.paste(ACCENT, mask=frame)
        picture.paste(panel, (left, top))
    for number, line in enumerate(lines):
        draw.text((MARGIN_PX, bottom + LINE_PX * (number + 0.5)), line, INK, font)
    return picture


def _frame(hole: Image.Image) -> Image.Image:
    """The rim of the hole, along the edge of the canvas too."""
    blurred = ImageOps.expand(hole, FRAME_PX).filter(ImageFilter.BoxBlur(FRAME_PX))
    inside = ImageOps.crop(blurred, FRAME_PX).point(lambda level: 255 * (level == 255))
    return ImageChops.subtract(hole, inside)
