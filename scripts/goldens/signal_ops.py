"""Goldens for the Fourier transforms and the audio ops."""

import numpy as np
import tensorflow as tf
from record import Recorder


def fourier(r: Recorder) -> None:
    for suffix, lengths in (("", [7]), ("", [10]), ("2D", [3, 4]), ("3D", [2, 3, 5])):
        for real, spectrum in ((np.float32, np.complex64), (np.float64, np.complex128)):
            larger = [n + 1 for n in lengths]
            r.op("FFT" + suffix, input=r.floats(2, *lengths, dtype=spectrum))
            r.op("IFFT" + suffix, input=r.floats(*lengths, dtype=spectrum))
            r.op("RFFT" + suffix, input=r.floats(*larger, dtype=real), fft_length=lengths, Tcomplex=spectrum)
            r.op("IRFFT" + suffix, input=r.floats(*larger, dtype=spectrum), fft_length=lengths, Treal=real)
    r.op("FFT", input=r.floats(37, dtype=np.complex64))
    r.op("FFT2D", input=r.floats(3, dtype=np.complex64), known=False)
    r.op("RFFT", input=r.floats(0, 4), fft_length=[4])
    r.op("RFFT", input=r.floats(2, 0), fft_length=[0])
    r.op("RFFT", input=r.floats(3), fft_length=[4])
    r.op("RFFT", input=r.floats(3), fft_length=np.array([-1], np.int32))
    r.op("RFFT", input=r.floats(4), fft_length=[4], Tcomplex=tf.complex128)
    r.op("IRFFT", input=r.floats(2, dtype=np.complex64), fft_length=[4])


def audio(r: Recorder) -> None:
    sound = r.floats(20, 2) / 2
    for size, squared in ((8, True), (5, False), (30, False)):
        r.op("AudioSpectrogram", input=sound, window_size=size, stride=3, magnitude_squared=squared)
    power = r.floats(1, 2, 33) ** 2
    for rate in (16000, 8000, 4000, 0):
        r.op("Mfcc", spectrogram=power, sample_rate=rate, filterbank_channel_count=8, dct_coefficient_count=5)
    r.op("Mfcc", spectrogram=power, sample_rate=16000, filterbank_channel_count=3)
    r.op("EncodeWav", audio=sound, sample_rate=8000)
    r.op("EncodeWav", audio=sound[:0], sample_rate=8000)
    r.op("EncodeWav", audio=sound, sample_rate=0)
    wav = tf.audio.encode_wav(sound[:3], 8000).numpy()
    r.op("DecodeWav", contents=wav, desired_channels=3, desired_samples=5)
    r.op("DecodeWav", contents=wav, desired_channels=1, desired_samples=2)
    extra = b"LIST\x02\0\0\0ab"
    for contents in (wav, wav + extra, wav[:36] + extra + wav[36:], wav[:-1], wav[:30], wav[:34] + b"\x08" + wav[35:], b""):
        r.op("DecodeWav", contents=contents)


def record(r: Recorder) -> None:
    fourier(r)
    audio(r)
