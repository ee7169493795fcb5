"""C2PA Content Credentials, checked offline by the standard's own library."""

import json
import re
import ssl
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from hearsay_engine.audio.extent import Extent, signature
from hearsay_engine.errors import ConfigError
from hearsay_engine.provenance.labels import GENERATED, producer_name
from hearsay_engine.report import Declaration, Trust

_MANIFEST = signature(b"jumdc2pa")
_LARGEST_MANIFEST = 2**20
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
_OFFLINE = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
}


class Credentials:
    def __init__(self, trust_list: Iterable[Path]) -> None:
        self._trusted = "".join(map(_certificates, trust_list))

    def read(self, extent: Extent) -> Declaration | None:
        # Few files have a manifest, and the library takes longer to load than a clip takes to score.
        if (at := extent.find([_MANIFEST])) == extent.size:
            return None
        import c2pa

        try:
            with c2pa.Reader(extent.open(), context=self._context) as reader:
                return _declaration(json.loads(reader.json()))
        except c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported:
            return None  # It belongs to a picture inside the file.
        except c2pa.C2paError:
            declares = GENERATED.search(extent.read(at, _LARGEST_MANIFEST).decode("latin-1"))
            return Declaration("c2pa", "", bool(declares), "unchecked")

    @cached_property
    def _context(self) -> Any:
        import c2pa

        # A trusted time stamp keeps a signature valid after its certificate has expired.
        lists = {"trust_anchors": self._trusted, "allowed_list": self._trusted}
        anchors = [lists | {"trust_kind": kind} for kind in ("manifest", "tsa") if self._trusted]
        return c2pa.Context.from_dict(_OFFLINE | {"trust": {"anchors": anchors}})


def _certificates(file: Path) -> str:
    try:
        text = "".join(f"{found}\n" for found in _CERTIFICATE.findall(file.read_text("latin-1")))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError, TypeError) as error:
        raise ConfigError(f"provenance.trust_list: {file} does not hold PEM certificates.") from error
    except OSError as error:
        raise ConfigError(f"provenance.trust_list: {file} cannot be read: {error.strerror}.") from error
    return text


def _declaration(store: dict[str, Any]) -> Declaration:
    """One for the whole history: an edit of generated sound is still generated."""
    manifests = store.get("manifests", {})
    generating = [m for m in manifests.values() if GENERATED.search(json.dumps(m.get("assertions", [])))]
    signer = _signer(manifests.get(store.get("active_manifest"), {}))
    if generating and signer not in map(_signer, generating):
        signer += f", from material by {_signer(generating[0])}"
    return Declaration("c2pa", signer, bool(generating), _trust(store))


def _signer(manifest: dict[str, Any]) -> str:
    about = manifest.get("signature_info") or {}
    return producer_name(about.get("issuer") or about.get("common_name") or "")


def _trust(store: dict[str, Any]) -> Trust:
    """The library calls a file with an unknown or expired certificate invalid, just like an altered one."""
    active = store.get("validation_results", {}).get("activeManifest", {})
    failures = [failure["code"] for failure in active.get("failure", [])]
    of_content = [code for code in failures if not code.startswith(("signingCredential.", "timeStamp."))]
    if any(code.lower().endswith(("mismatch", ".missing")) for code in of_content):
        return "altered"
    if not active or any(code != "claimSignature.outsideValidity" for code in of_content):
        return "unchecked"
    trusted = any(success["code"] == "signingCredential.trusted" for success in active.get("success", []))
    return "valid" if trusted and not failures else "untrusted"
