"""Encodes and decodes a label's provenance as the `origin` and `review` attributes of an export."""

from maskloop.labels import Provenance

_ATTRIBUTES: dict[Provenance, tuple[str, str]] = {
    "manual": ("manual", "reviewed"),
    "inspected": ("generated", "reviewed"),
    "unreviewed": ("generated", "unreviewed"),
}
_PROVENANCES = {attributes: provenance for provenance, attributes in _ATTRIBUTES.items()}


def encode_provenance(provenance: Provenance | None) -> dict[str, str]:
    """Return the `origin` and `review` attributes, or no attribute if `provenance` is None."""
    return dict(zip(("origin", "review"), _ATTRIBUTES[provenance], strict=True)) if provenance else {}


def decode_provenance(origin: object, review: object) -> Provenance | None:
    """Invert `encode_provenance`. Return None for unknown values, which another program may have written."""
    return _PROVENANCES.get((str(origin), str(review)))
