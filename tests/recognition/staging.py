"""Small videos in which cards come and go at known frames."""

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageOps

RATE, WIDTH, HEIGHT, SIDE = 20, 480, 320, 110
CARDS = {"astronaut": "astronaut", "cat": "chelsea", "cup": "coffee"}
# The label, the first frame and the one after the last, and where the card starts.
SCRIPT = [("astronaut", 9, 40, (30, 40)), ("cat", 31, 52, (300, 170)), ("astronaut", 63, 80, (250, 30))]
FRAMES = 90


def picture(name, size):
    return np.array(ImageOps.fit(Image.fromarray(getattr(skimage.data, name)()), size).convert("RGB"))


def card(label, side=360):
    return picture(CARDS[label], (side, side))


def quad_at(corner, step):
    """A card drifts, and its right edge shrinks."""
    square = np.array([[0, 0], [SIDE, 0], [SIDE, SIDE], [0, SIDE]], np.float32)
    tilt = np.array([[0, 0], [0, 1], [0, -1], [0, 0]]) * 0.3 * step
    return (square + corner + tilt + step * np.array([2, 0.7])).astype(np.float32)


def pasted(scene, pixels, quad):
    side = len(pixels)
    warp = cv2.getPerspectiveTransform(np.float32([[0, 0], [side, 0], [side, side], [0, side]]), np.float32(quad))
    return cv2.warpPerspective(pixels, warp, scene.shape[1::-1], scene.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def staged_frames(script=SCRIPT, frames=FRAMES):
    scene, cards = picture("camera", (WIDTH, HEIGHT)), {label: card(label, SIDE) for label in CARDS}
    for number in range(frames):
        frame = scene
        for label, first, end, corner in script:
            if first <= number < end:
                frame = pasted(frame, cards[label], quad_at(corner, number - first))
        yield frame


def write_video(path, frames, codec="h264", rate=RATE, **options):
    with av.open(path, "w") as container:
        stream = container.add_stream(
            codec, rate, {"preset": "veryfast", "crf": "20"} | options if codec == "h264" else {}
        )
        for pixels in frames:
            if not stream.cctx.is_open:
                stream.cctx.height, stream.cctx.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path


def spans(appearances):
    """As in the script."""
    return [(own.label, round(own.start * RATE), round(own.end * RATE)) for own in appearances]
