"""This is the photometric augmentation of a crop. Each of its strengths and probabilities runs from 0 to 1."""

from collections.abc import Sequence

import cv2
import numpy as np

from simeval.tools.training.recipe import AugmentSettings

_LUMA = np.array([0.299, 0.587, 0.114])
_GREY_AXIS = np.full(3, 3**-0.5)
_LEVELS = np.linspace(0, 1, 256)[:, np.newaxis]


_UNRECOLOURED_FRACTION = 0.15  # of crops, which keep their own colours
# These are the largest changes that `recolour` makes, at a strength of 1. A stop is a factor of 2.
_HUE_RAD = 0.7
_SATURATION_STOPS = 1.5
_WHITE_BALANCE_STOPS = 0.3
_GAMMA_STOPS = 0.9
_CONTRAST_STOPS = 0.7
_VEIL_LEVEL = 0.1
_MEAN_DESATURATION_STOPS = 0.2
_CONTRAST_PIVOT = 0.4  # the level that a change of contrast leaves as it is

# Each pair is a range that is sampled uniformly. One of integers leaves out its upper end.
_SHADE_CELLS = (2, 6)
_SHADE_STOPS = (-1, 0.6)
_BLUR_SIGMA_PX = (0.4, 1.4)
_BLUR_AXIS_SCALE = (0.7, 1.4)
_NOISE_AMPLITUDE = (0.02, 0.14)
_JPEG_QUALITY = (25, 90)

_BLUR_KERNEL = (7, 7)
_UNIT_GAIN = 128  # gains are held as uint8


def augment(image: np.ndarray, settings: AugmentSettings, random: np.random.Generator) -> np.ndarray:
    """Return an HxWx3 RGB uint8 image with random changes of colour, light, sharpness and noise."""
    equalise, shade, blur, noise, jpeg, recolour = random.random(6)
    if equalise < settings.equalise:
        image = _equalise(image)
    if shade < settings.shade:
        image = _shade(image, random)
    if settings.recolour and recolour > _UNRECOLOURED_FRACTION:
        image = _recolour(image, settings.recolour, random)
    if blur < settings.blur:
        image = _blur(image, random)
    if noise < settings.noise:
        image = _add_noise(image, random)
    if jpeg < settings.jpeg:
        image = _compress(image, random)
    return image


def log_uniform(limits: Sequence[float], random: np.random.Generator) -> float:
    """Return a number between the lower and the upper limit, whose logarithm is uniform."""
    return float(np.exp(random.uniform(*np.log(limits))))


def _equalise(image: np.ndarray) -> np.ndarray:
    luma, red_chroma, blue_chroma = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([cv2.equalizeHist(luma), red_chroma, blue_chroma]), cv2.COLOR_YCrCb2RGB)


def _shade(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Lay smooth patches of light and dark over the image, as vignetting, clouds and canopy do."""
    height, width = image.shape[:2]
    cells = random.integers(*_SHADE_CELLS)
    stops = random.uniform(*_SHADE_STOPS, (cells, cells, 1))
    gains = (_UNIT_GAIN * 2**stops).astype(np.uint8).repeat(3, axis=2)
    return cv2.multiply(image, cv2.resize(gains, (width, height)), scale=1 / _UNIT_GAIN)


def _recolour(image: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    """Change hue and saturation by one matrix; then exposure, white balance, gamma, contrast and veil by one table."""
    changes = strength * random.triangular(-1, 0, 1, 9)
    hue, saturation, exposure, gamma, contrast, veil = changes[:6]
    white_balance = changes[6:]

    hue_rotation = np.asarray(cv2.Rodrigues(_HUE_RAD * hue * _GREY_AXIS)[0], float)
    chroma_gain = 2 ** (_SATURATION_STOPS * saturation - _MEAN_DESATURATION_STOPS * strength)
    image = cv2.transform(image, hue_rotation @ (chroma_gain * np.eye(3) + (1 - chroma_gain) * _LUMA))

    channel_gains = 2 ** (exposure + _WHITE_BALANCE_STOPS * white_balance)
    curve = (_LEVELS * channel_gains) ** (2 ** (_GAMMA_STOPS * gamma))
    curve = (curve - _CONTRAST_PIVOT) * 2 ** (_CONTRAST_STOPS * contrast) + _CONTRAST_PIVOT + _VEIL_LEVEL * veil
    return cv2.LUT(image, (255 * curve.clip(0, 1)).round().astype(np.uint8)[:, np.newaxis])


def _blur(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    sigma_x, sigma_y = random.uniform(*_BLUR_SIGMA_PX) * random.uniform(*_BLUR_AXIS_SCALE, 2)
    return cv2.GaussianBlur(image, _BLUR_KERNEL, sigmaX=sigma_x, sigmaY=sigma_y)


def _add_noise(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    noise = np.frombuffer(random.bytes(image.size), np.uint8).reshape(image.shape)
    amplitude = random.uniform(*_NOISE_AMPLITUDE)
    return cv2.addWeighted(image, 1, noise, amplitude, -255 / 2 * amplitude)


def _compress(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    quality = int(random.integers(*_JPEG_QUALITY))
    _, encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
