"""Noise suppressors and gates. They only turn parts of the sound down, so real speech stays real."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, maximum_filter1d, uniform_filter1d
from scipy.signal import ShortTimeFFT, resample_poly

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.spectrum import hann, mel_bank, power
from hearsay_engine.training.damage.sound import at_peak


def by_statistics(noisy: Samples, random: Generator) -> Samples:
    """Spectral subtraction, Wiener's gain or a spectral gate, from the quietest moments' spectrum."""
    transform = _transform(random)
    spectrum = transform.stft(noisy)
    energy = power(spectrum) + 1e-12
    total = energy.sum(axis=0)
    floor = energy[:, total <= np.percentile(total, 20)].mean(axis=1, keepdims=True)
    over = uniform_filter1d(energy / floor, int(random.integers(1, 6)), axis=1).clip(min=1e-6)
    if (draw := random.random()) < 0.7:
        gain = (1 - random.uniform(1, 4) / over).clip(min=0) ** (0.5 if draw < 0.35 else 1)
    else:
        gain = gaussian_filter((over > random.uniform(2, 6)).astype(float), random.uniform(0.5, (5, 3)))
    return _turned_down(transform, spectrum * gain.clip(min=_least_gain(random)), len(noisy))


def by_mask(noisy: Samples, clean: Samples, random: Generator) -> Samples:
    """What a masking network aims at, the share of each band that is speech, with errors like its own."""
    transform = _transform(random)
    spectrum = transform.stft(noisy)
    speech, rest = power(transform.stft(clean)), power(transform.stft(noisy - clean)) + 1e-12
    if random.random() < 0.5:
        bank = mel_bank(int(random.integers(22, 48)), transform.mfft)
        speech, rest = (np.asarray(bank @ (bank.T @ energy) + 1e-20) for energy in (speech, rest))
    errors = gaussian_filter(random.standard_normal(speech.shape), random.uniform(1, (6, 3)))
    doubt = np.exp(errors / errors.std() * random.uniform(0.3, 1.5) + random.uniform(0, 1.5))
    gain = (speech / (speech + doubt * rest)) ** random.uniform(0.5, 1.3)
    return _turned_down(transform, spectrum * gain.clip(min=_least_gain(random)), len(noisy))


def by_rnnoise(noisy: Samples) -> Samples:
    from pyrnnoise import rnnoise

    lead = noisy[RATE // 2 :: -1]  # It takes a moment to learn the noise.
    given = (at_peak(resample_poly(np.r_[lead, noisy], 3, 1), 0.5) * 32767).astype(np.int16)
    state, size = rnnoise.create(), rnnoise.FRAME_SIZE
    frames = [rnnoise.process_frame(state, given[at : at + size])[0] for at in range(0, len(given), size)]
    rnnoise.destroy(state)
    return np.asarray(resample_poly(np.concatenate(frames) / 32767, 1, 3)[len(lead) :], dtype=np.float32)


def gated(samples: Samples, random: Generator) -> Samples:
    level = uniform_filter1d(np.square(samples, dtype=np.float64), RATE // 100)
    loud = level > level.max() * 10 ** (-random.uniform(22, 38) / 10)
    held = maximum_filter1d(loud.astype(np.float32), int(RATE * random.uniform(0.02, 0.2)))
    gain = uniform_filter1d(held, int(RATE * random.uniform(0.003, 0.04)))
    return np.asarray(samples * gain.clip(min=random.choice((0, 0.03))), dtype=np.float32)


def _transform(random: Generator) -> ShortTimeFFT:
    """Real suppressors work in frames of 8 to 16 ms, and those rates are decoders' too."""
    shapes = (320, 160), (512, 256), (512, 128), (400, 100), (1024, 256), (256, 128)
    length, hop = shapes[random.integers(len(shapes))]
    return ShortTimeFFT(hann(length) ** random.choice((0.5, 1)), hop, RATE)


def _least_gain(random: Generator) -> float:
    return float(10 ** (-random.uniform(12, 50) / 20))


def _turned_down(transform: ShortTimeFFT, spectrum: np.ndarray, length: int) -> Samples:
    return transform.istft(spectrum, k1=length).astype(np.float32)
