"""Tests of importing labels into a sequence that already has labels, with and without manual edits."""

import pytest

from harness.synthetic_scene import FRAMES, make_box_mask
from maskloop.errors import InputError
from maskloop.formats.readers.mots_text import format_mots_row
from maskloop_server.exports.schemas import ExportOptions
from maskloop_server.exports.service import export_to_directory
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)
VAN_BOX = (10, 70, 50, 95)


def format_boxes(number, class_name, box, frames=FRAMES):
    return "".join(f"{frame} {number} {class_name} 0 0 0 {' '.join(map(str, box))} 0 0 0 0 0 0 0\n" for frame in frames)


@pytest.fixture
def import_labels(scene, tmp_path):
    """A function that imports `labels` (text or a path, by default the scene's file) into the scene's sequence."""

    def import_labels(labels=tmp_path / "boxes.txt", **options):
        if isinstance(labels, str):
            (tmp_path / "more.txt").write_text(labels)
            labels = tmp_path / "more.txt"
        request = ImportRequest("", "street", labels=labels, project_id=scene.project_id, **options)
        return import_sequence(scene.app_context, request)

    return import_labels


def apply_every_kind_of_edit(scene):
    scene.apply_edit("set_box", 1, frame=2, box=[12, 22, 72, 62])
    scene.draw_mask(1, 3, make_box_mask(15, 25, 60, 55))
    scene.apply_edit("set_class", 1, class_id=scene.classes["pedestrian"])
    scene.apply_edit("mark_outside", 1, frame=11, until="end")
    scene.apply_edit("split_track", 7, frame=6)
    scene.apply_edit("swap_tracks", 7, other_id=scene.get_track_id(1), frame=5)
    scene.apply_edit("delete_track", 10)


def test_the_same_file_changes_nothing_after_any_edit(scene, import_labels):
    apply_every_kind_of_edit(scene)
    expected = scene.get_snapshot()
    report = import_labels()
    assert scene.get_snapshot() == expected
    assert report.skipped["of a track that a person has deleted"] == 12


@on_sqlite
def test_a_reimport_preserves_a_merge(scene, import_labels):
    scene.apply_edit("merge_tracks", 1, other_id=scene.get_track_id(7))
    expected = scene.get_snapshot()
    for replace in (False, True):
        import_labels(replace=replace)
        assert scene.get_snapshot() == expected


@on_sqlite
@pytest.mark.parametrize("format", ["kitti-mots", "coco", "cvat", "mot"])
def test_an_earlier_export_changes_nothing_after_any_edit(scene, import_labels, tmp_path, format):
    scene.draw_mask(7, 1, make_box_mask(60, 20, 120, 60))
    export_to_directory(
        scene.app_context, scene.project_id, tmp_path / "out", ExportOptions(format=format, images=False)
    )
    apply_every_kind_of_edit(scene)
    expected = scene.get_snapshot()
    import_labels(tmp_path / "out")
    assert scene.get_snapshot() == expected


@on_sqlite
def test_an_extended_file_adds_only_new_tracks(scene, import_labels, tmp_path):
    scene.apply_edit("delete_track", 10)
    scene.apply_edit("set_class", 7, class_id=scene.classes["pedestrian"])
    import_labels((tmp_path / "boxes.txt").read_text() + format_boxes(20, "Car", VAN_BOX))
    assert {number: track["exported_id"] for number, track in scene.get_tracks().items()} == {
        1: 1001,
        7: 2007,
        20: 1020,
    }


@on_sqlite
def test_masks_match_a_reclassified_track_and_skip_deleted_shapes(scene, import_labels):
    scene.apply_edit("set_class", 7, class_id=scene.classes["pedestrian"])
    scene.apply_edit("delete_track", 10)
    scene.apply_edit("mark_outside", 1, frame=5, until="end")
    masks = {
        1001: make_box_mask(10, 20, 69, 60),
        1007: make_box_mask(81, 20, 120, 60),
        2010: make_box_mask(140, 11, 160, 70),
    }
    import_labels("".join(format_mots_row(5, object_id, mask) for object_id, mask in masks.items()))
    assert (sorted(scene.get_tracks()), scene.get_mask(7, 5), scene.get_shape(1, 5)) == ([1, 7], masks[1007], None)


@on_sqlite
def test_new_labels_for_a_split_track_are_refused(scene, import_labels):
    scene.apply_edit("split_track", 7, frame=6)
    with pytest.raises(InputError, match=r"track 7 was split.*--as-new-tracks"):
        import_labels(format_mots_row(8, 1007, make_box_mask(81, 20, 120, 60)))


@on_sqlite
def test_another_class_mapping_changes_the_class_without_duplicates(scene, import_labels):
    van_labels = format_boxes(1, "Van", VAN_BOX)

    def get_state():
        ignore_regions = {scene.get_json(f"/frames/{frame}")["uncut_ignore_rle"] for frame in FRAMES}
        return sorted(track["exported_id"] for track in scene.get_json("/tracks")), ignore_regions

    import_labels(van_labels)
    assert get_state() == ([1001, 1007, 2010], {make_box_mask(*VAN_BOX).rle})
    import_labels(van_labels, class_map={"Van": "car"}, as_new_tracks=True)
    assert get_state() == ([1001, 1007, 1011, 2010], {None})
    import_labels(van_labels, class_map={"Van": "pedestrian"})
    assert get_state() == ([1001, 1007, 2001, 2010], {None})
    import_labels(van_labels)
    assert get_state() == ([1001, 1007, 2001, 2010], {None})


@on_sqlite
def test_conflicting_boxes_require_replace_or_as_new_tracks(scene, import_labels):
    scene.draw_mask(1, 3, make_box_mask(15, 25, 60, 55))
    other_labels, expected = format_boxes(1, "Car", VAN_BOX), scene.get_snapshot()
    with pytest.raises(InputError, match=r"more\.txt, line 1: .* different box.*--replace.*--as-new-tracks"):
        import_labels(other_labels)
    assert scene.get_snapshot() == expected
    for _ in range(2):
        import_labels(other_labels, as_new_tracks=True)
        assert {number: scene.get_shape(number, 3)["box"][3] for number in scene.get_tracks()} == {
            1: 60,
            7: 60,
            10: 70,
            11: 95,
        }
    import_labels(format_boxes(7, "Car", (82, 20, 122, 60)), replace=True)
    assert scene.get_shape(7, 3)["box"] == [82, 20, 122, 60]


@on_sqlite
def test_a_mask_far_from_the_track_of_its_number_is_refused(scene, import_labels):
    with pytest.raises(InputError, match="track 1 lies elsewhere"):
        import_labels(format_mots_row(2, 1001, make_box_mask(150, 80, 190, 99)))


@on_sqlite
def test_a_deleted_tracks_number_can_be_reused(scene, import_labels):
    scene.apply_edit("delete_track", 1)
    import_labels(format_boxes(1, "Car", VAN_BOX))
    assert tuple(scene.get_shape(1, 1)["box"]) == VAN_BOX


@on_sqlite
def test_an_erased_ignore_region_stays_erased(scene, import_labels):
    regions = format_boxes(-1, "DontCare", VAN_BOX, [1])
    import_labels(regions)
    remaining_rle = make_box_mask(10, 70, 20, 95).rle
    scene.apply_edit(
        "set_ignore", frame=1, rle=remaining_rle, base_version=scene.get_json("/frames/1")["ignore_version"]
    )
    import_labels(regions)
    assert scene.get_json("/frames/1")["ignore_rle"] == remaining_rle


@on_sqlite
def test_related_classes_become_ignore_regions_unless_they_are_skipped_by_name(scene, import_labels):
    rows = "".join(
        format_boxes(number, name, VAN_BOX, [number]) for number, name in enumerate(["Van", "Person", "Tram"], start=2)
    )
    report = import_labels(rows, class_map={"Person": ""})
    assert {summary.name: summary.target for summary in report.classes} == {"Van": "ignore", "Person": "", "Tram": ""}


@on_sqlite
def test_added_classes_are_stored_only_if_the_import_succeeds(scene, import_labels):
    options = {"added_classes": ("Tram",), "class_map": {"Tram": "Tram"}}
    with pytest.raises(InputError, match="different box"):
        import_labels(format_boxes(1, "Tram", (0, 0, 9, 9)) + format_boxes(1, "Car", VAN_BOX), **options)
    assert len(scene.get_json("")["project"]["classes"]) == 2
    import_labels(format_boxes(30, "Tram", VAN_BOX), **options)
    assert scene.get_tracks()[30]["exported_id"] == 3030
