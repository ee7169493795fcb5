"""Where the shipped files are, and where a user's files go by default."""

from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parents[1]
IN_CHECKOUT = not (_PACKAGE / "shipped").is_dir()

# A wheel carries config.yaml, rules/, models/, systemd/ and the weights manifest inside the package.
SHIPPED = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "shipped"
CARD = ".card.json"
VOICES = "voices"  # In the state folder.


def default_weights_dir() -> Path:
    return SHIPPED / "weights" if IN_CHECKOUT else platformdirs.user_cache_path("hearsay") / "weights"


def model_cards(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*{CARD}"))


def voice_files(state_dir: Path, kind: str = "*") -> list[Path]:
    """The named voices' samples, each called KIND-SHA256-ID after the recording that it came from."""
    return sorted((state_dir / VOICES).glob(f"{kind}-*-*.safetensors"))


def default_state_dir() -> Path:
    return platformdirs.user_state_path("hearsay")


def default_models_dir() -> Path:
    return platformdirs.user_data_path("hearsay") / "models"


def config_candidates() -> list[Path]:
    """Where a config is looked for when none is named. The first that exists is used."""
    return [platformdirs.user_config_path("hearsay") / "config.yaml", Path("/etc/hearsay/config.yaml")]
