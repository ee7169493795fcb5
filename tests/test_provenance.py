"""What a file declares about itself, and what that does to its verdict."""

import http.server
import io
import json
import struct
import threading
from datetime import UTC, datetime, timedelta

import c2pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine import Engine, HearsayError, Report, load_config
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.decode import open_stream
from hearsay_engine.provenance.credentials import Credentials
from hearsay_engine.provenance.declarations import declarations, described
from hearsay_engine.provenance.labels import labels
from hearsay_engine.provenance.watermark import watermarker
from hearsay_engine.report import Declaration
from hearsay_engine.settings.rules import load_rules
from tests.sounds import REAL, SYNTHETIC, encoded, filmed, result, seconds, silence

CLIP = seconds(REAL, 0, 4.5)
SHORT = CLIP[:16_000]
LABEL = json.dumps({"Label": "1", "ContentProducer": "Acme Voices", "ProduceID": "7"})
SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/"
GENERATORS = load_rules(None).evidence.generators


def certificate(name, key, authority=None, authority_key=None):
    subject, now = x509.Name.from_rfc4514_string(f"CN={name},O={name}"), datetime.now(UTC)
    signing = authority_key or key
    builder = x509.CertificateBuilder(
        authority.subject if authority else subject,
        *(subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)),
    )
    for extension in (
        x509.BasicConstraints(not authority, None),
        x509.KeyUsage(True, False, False, False, False, not authority, False, False, False),
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signing.public_key()),
        *([x509.ExtendedKeyUsage([ExtendedKeyUsageOID.EMAIL_PROTECTION])] if authority else []),
    ):
        builder = builder.add_extension(
            extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
        )
    return builder.sign(signing, hashes.SHA256())


ROOT_KEY, KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
ROOT = certificate("Test Authority", ROOT_KEY)
ROOT_PEM, SIGNER_PEM = (
    made.public_bytes(serialization.Encoding.PEM)
    for made in (ROOT, certificate("Acme Voices", KEY, ROOT, ROOT_KEY))
)


def signed(data, kind="audio/wav", source_type="trainedAlgorithmicMedia", remote=None):
    action = {"action": "c2pa.created", "digitalSourceType": SOURCE_TYPE + source_type}
    manifest = {"assertions": [{"label": "c2pa.actions", "data": {"actions": [action]}}]}

    def sign(claim):
        return KEY.sign(claim, ec.ECDSA(hashes.SHA256()))

    with (
        c2pa.Signer.from_callback(sign, c2pa.C2paSigningAlg.ES256, SIGNER_PEM.decode()) as signer,
        c2pa.Builder(manifest) as builder,
    ):
        if remote:
            builder.set_no_embed()
            builder.set_remote_url(remote)
        builder.sign(signer, kind, io.BytesIO(data), output := io.BytesIO())
    return output.getvalue()


def declared(data, trust_list=()):
    with open_stream(io.BytesIO(data)) as stream:
        return declarations(stream.source, Credentials(trust_list), GENERATORS)


def with_chunk(wav, name, text):
    chunk = name + struct.pack("<I", len(text)) + text + bytes(len(text) % 2)
    return b"RIFF" + struct.pack("<I", len(wav) + len(chunk) - 8) + wav[8:] + chunk


@pytest.mark.parametrize(
    ("codec", "kind"),
    [
        (Codec("pcm_s16le", "wav"), "audio/wav"),
        (Codec("libmp3lame", "mp3"), "audio/mpeg"),
        (Codec("aac", "ipod"), "audio/mp4"),
        (Codec("flac", "flac"), "audio/flac"),
    ],
    ids=str,
)
def test_valid_unknown_and_altered_manifests_are_told_apart(tmp_path, codec, kind):
    (trusted := tmp_path / "trusted.pem").write_bytes(b"Our vendors\r\n" + ROOT_PEM.replace(b"\n", b"\r\n"))
    plain = encoded(SHORT, codec)
    data = signed(plain, kind)
    altered = bytearray(data)
    altered[data.index(plain[len(plain) // 2 :][:40])] ^= 1
    assert declared(data, [trusted]) == [Declaration("c2pa", "Acme Voices", True, "valid")]
    assert declared(data) == [Declaration("c2pa", "Acme Voices", True, "untrusted")]
    assert declared(altered, [trusted]) == [Declaration("c2pa", "Acme Voices", True, "altered")]
    assert declared(data + plain, [trusted])[0].trust in ("altered", "unchecked")


def test_the_trust_list_comes_from_the_config_and_may_name_a_signer(tmp_path):
    (tmp_path / "c.yaml").write_text("provenance: {trust_list: [acme.pem]}")
    for content, problem in ((None, "cannot be read"), (b"hello", "PEM certificates")):
        if content:
            (tmp_path / "acme.pem").write_bytes(content)
        with pytest.raises(HearsayError, match=f"trust_list.*acme.pem.*{problem}"):
            Engine(load_config(tmp_path / "c.yaml"))
    (tmp_path / "acme.pem").write_bytes(SIGNER_PEM)
    trust_list = load_config(tmp_path / "c.yaml").provenance.trust_list
    assert declared(signed(encoded(SHORT)), trust_list)[0].trust == "valid"


def test_a_manifest_of_a_microphones_recording_declares_no_synthesis():
    (found,) = declared(signed(encoded(SHORT), source_type="digitalCapture"))
    assert (found.producer, found.declares_synthetic) == ("Acme Voices", False)


def test_a_broken_manifest_still_declares():
    data = signed(encoded(SHORT)).replace(b"jumdc2cl", b"jumdxxxx")
    assert declared(data) == [Declaration("c2pa", "", True, "unchecked")]


def test_a_remote_manifest_is_never_fetched():
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            asked.append(self.raw_requestline)
            return False

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        data = signed(encoded(SHORT), remote=f"http://{host}/manifest.c2pa")
        # With a manifest's own mark in it, the file goes to the library too.
        found = [declared(data), declared(with_chunk(data, b"note", b"jumdc2pa"))]
        server.shutdown()
    assert not asked
    assert all(Declaration("c2pa", host, False, "remote") in each for each in found)


@pytest.mark.parametrize(
    ("container", "codec", "tags"),
    [
        ("mp3", "libmp3lame", {"aigc": f'{{"aigc": {LABEL}}}'}),
        ("mp3", "libmp3lame", {"comment": f"AIGC={LABEL}"}),
        ("ogg", "libopus", {"AIGC": LABEL}),
        ("flac", "flac", {"description": json.dumps({"AIGC": LABEL})}),
        ("mp4", "aac", {"AIGC": LABEL}),
    ],
)
def test_aigc_labels_are_read_from_tags(container, codec, tags):
    options = {"movflags": "use_metadata_tags"} if container == "mp4" else None
    data = filmed([{0: SHORT}], container, codec, tags=tags, options=options)
    assert declared(data) == [Declaration("aigc", "Acme Voices", True, "unsigned")]


def test_aigc_labels_are_read_from_a_wavs_chunks():
    xmp = f'<rdf:Description TC260:AIGC="{LABEL.replace(chr(34), "&quot;")}"/>'
    for name, text in ((b"AIGC", LABEL), (b"_PMX", xmp)):
        found = declared(with_chunk(encoded(SHORT), name, text.encode()))
        assert found == [Declaration("aigc", "Acme Voices", True, "unsigned")]


@pytest.mark.parametrize(
    ("key", "value", "producer"),
    [
        ("encoded_by", "elevenlabs.io v3", "ElevenLabs"),
        ("comment", "made with suno; id=7", "Suno"),
        ("artist", "ElevenLabs", "ElevenLabs"),
        ("xmp", f'Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPE}trainedAlgorithmicMedia"', ""),
        ("title", "ElevenLabs", None),
        ("comment", "An interview about ElevenLabs and AIGC: the risks", None),
        ("encoder", "Adobe Audition, Logic Studio", None),
        ("artist", "Murf Jones", None),
        ("aigc", '{"Label": "0", "ContentProducer": "Acme"}', None),
    ],
)
def test_a_tag_declares_only_when_it_credits_a_generator(key, value, producer):
    found = [label.producer for label in labels([(key, value)], GENERATORS) if label.declares_synthetic]
    assert found == ([] if producer is None else [producer])


@given(
    st.sampled_from(["aigc", "comment", "encoder"]),
    st.lists(
        st.text(max_size=99) | st.sampled_from(["AIGC=", '{"Label":', "ContentProducer:", "Suno", '"1"'])
    ),
)
def test_any_tag_gives_short_declarations_on_one_line(key, pieces):
    for found in labels([(key, "".join(pieces))], GENERATORS):
        assert len(described(found).splitlines()) == 1
        assert len(found.producer) <= 80


@pytest.mark.parametrize(
    ("samples", "bare", "labelled"),
    [(CLIP, "real", "uncertain"), (silence(1), "gated", "uncertain"), (SYNTHETIC, "synthetic", "synthetic")],
    ids=["real", "gated", "synthetic"],
)
def test_a_declaration_leads_the_summary_and_leaves_the_score(engine, tmp_path, samples, bare, labelled):
    (tmp_path / "bare").write_bytes(encoded(samples))
    (tmp_path / "labelled").write_bytes(with_chunk(encoded(samples), b"AIGC", LABEL.encode()))
    before, after = engine.score(tmp_path / "bare"), engine.score(tmp_path / "labelled")
    assert (before.verdict, after.verdict) == (bare, labelled)
    assert after.score == pytest.approx(before.score, abs=1e-5)  # The hash breaks ties among gated files.
    assert after.summary.startswith(
        'The file declares itself generated, in an unsigned AIGC label from "Acme'
    )
    assert Report.from_json(after.to_json()) == after
    assert (before.provenance, len(after.provenance)) == ([], 1)
    assert "That says nothing" in result(before, "provenance").evidence


def test_the_perth_watermark_is_found_in_marked_speech_only(tmp_path):
    (tmp_path / "c.yaml").write_text("provenance: {watermark: true}")
    engine = Engine(load_config(tmp_path / "c.yaml"))
    marked = watermarker().apply_watermark(CLIP, 16_000)
    found = [engine.score(samples, detectors="provenance") for samples in (marked, CLIP, silence(2))]
    assert [[one.kind for one in report.provenance] for report in found] == [["watermark"], [], []]
    assert {result(report, "provenance").status for report in found} == {"ok"}
