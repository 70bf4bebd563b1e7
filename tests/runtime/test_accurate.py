"""The accurate model's geometry, under a network that reads white blocks and so is always right."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.boxes import iou
from cbr_yolo.data.detections import SURE, Detections
from cbr_yolo.media.photos import fit_to
from cbr_yolo.runtime.accurate import WHOLE_PATCHES, AccurateDetector
from cbr_yolo.runtime.card import ModelCard
from cbr_yolo.runtime.context import heat_in_context
from cbr_yolo.runtime.follow import PATCHES_PER_S, SAVED_S, Follower, update_cows
from cbr_yolo.runtime.frames import plan_frames
from cbr_yolo.runtime.fusion import CowMap
from cbr_yolo.training.centers import Example, target_maps

CARD = ModelCard("blocks", list(BEHAVIORS), 1920, [], "exact", "", kind="accurate", threshold=0.25)
COAT = cv2.resize(np.random.default_rng(0).integers(150, 256, (8, 12), np.uint8), (300, 200))


def perfect_network(image):
    """The training targets themselves, for each bright block. Blue ones lie."""
    _, _, stats, middles = cv2.connectedComponentsWithStats((image.max(2) > 100).astype(np.uint8))
    boxes = np.c_[stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]].astype(float)
    lies = image[middles[1:, 1].astype(int), middles[1:, 0].astype(int), 0] < 100
    features = np.zeros((image.shape[0] // 14, image.shape[1] // 14, 0))
    maps = target_maps(Example(features, boxes, np.eye(4, dtype=bool)[3 * lies]))
    heat = (0.8 * maps["heat"]).clip(1e-4)
    return np.dstack([np.log(heat / (1 - heat)), np.log(maps["distances"]), 8 * maps["classes"]]).astype("f")


def picture(size, boxes, lying=()):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for index, (x1, y1, x2, y2) in enumerate(np.rint(boxes).astype(int)):
        image[y1:y2, x1:x2, 2 * (index in lying) :] = cv2.resize(COAT, (x2 - x1, y2 - y1))[..., None]
    return image


@settings(max_examples=20)
@given(
    st.sampled_from([(1920, 1080), (640, 480), (900, 1600), (1920, 540)]),
    st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=6),
    st.floats(0.025, 0.09),
)
def test_boxes_come_back_in_place_from_any_zoom_and_from_the_mirror(size, places, share):
    corners, side = np.array(sorted(places)) / 5 * size + 4, share * np.sqrt(np.prod(size))
    boxes = np.hstack([corners, corners + np.array([1.3, 1]) * side])
    detector, image = AccurateDetector(CARD, perfect_network), picture(size, boxes, lying=[0])
    for found in (detector(image).sure(), detector.look_again(image).sure()):
        overlaps = iou(boxes, found.boxes)
        assert len(found) == len(boxes) and overlaps.max(1).min() > 0.7
        assert found.classes[overlaps.argmax(1)].tolist() == [3] + [0] * (len(boxes) - 1)


@pytest.mark.parametrize(
    ("boxes", "windows"), [([], 0), ([(99, 99, 600, 400)], 0), ([(99, 99, 190, 160)], 1)]
)
def test_it_zooms_only_where_cows_are_small(boxes, windows):
    detector = AccurateDetector(CARD, perfect_network)
    detector(picture((1920, 1080), boxes))
    assert detector.patches == pytest.approx(WHOLE_PATCHES + 576 * windows, abs=30)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (2000, 2)])
def test_a_sliver_of_a_picture_has_no_cows(size):
    assert not len(AccurateDetector(CARD, perfect_network)(picture(size, [])))


def test_the_cards_threshold_is_the_confidence_from_which_a_box_counts():
    heat = np.full((100, 100), 1e-4, np.float32)
    heat[50, 50] = CARD.threshold
    cow_map = CowMap(heat, np.full((100, 100, 4), 3.5), np.full((100, 100, 4), 0.25))
    found = AccurateDetector(CARD, perfect_network).read(cow_map, np.zeros((700, 700, 3)), 0.1)
    assert found.confidence == pytest.approx([SURE], abs=1e-3)


def test_a_head_and_a_speck_lose_heat_and_a_neighbor_does_not():
    cow, neighbor = (0.1, 0.1, 0.17, 0.15), (0.2, 0.1, 0.27, 0.15)
    head, speck = (0.095, 0.1, 0.13, 0.13), (0.2, 0.2, 0.21, 0.21)
    found = Detections(np.array([cow, neighbor, head, speck]), np.array([[0.8], [0.3], [0.3], [0.3]]))
    heat = heat_in_context(found, 1)
    assert heat[:2] == pytest.approx([0.8, 0.3]) and (heat[2:] < 0.2).all()


def follow(scene, length_s):
    detector = AccurateDetector(CARD, perfect_network)
    follower, times_s = Follower(detector, 4), np.arange(5 * length_s) / 5
    return [
        follower(t, lambda side, t=t: fit_to(scene(t), min(side, 640))) for t in times_s
    ], detector.patches


def test_a_walking_cow_keeps_her_box_between_looks_within_the_allowance():
    def box(time_s):
        return np.array([[20 + 12 * time_s, 100, 170 + 12 * time_s, 200]])

    found, patches = follow(lambda time_s: picture((640, 360), box(time_s)), 36)
    overlaps = [iou(cows.boxes * (640, 360, 640, 360), box(n / 5)).item() for n, cows in enumerate(found)]
    assert min(overlaps) > 0.8
    assert patches <= PATCHES_PER_S * (36 + SAVED_S) + 2 * WHOLE_PATCHES


def test_a_still_pen_costs_one_look_and_a_cow_that_rises_is_seen_at_once():
    box = [(100, 100, 250, 200)]
    assert follow(lambda time_s: picture((640, 360), box, [0]), 40)[1] < 2 * WHOLE_PATCHES
    found, _ = follow(lambda time_s: picture((640, 360), box, [0] if time_s < 20 else []), 22)
    assert [cows.classes.item() for cows in found[99:101]] == [3, 0]


@pytest.mark.parametrize(("changed", "kept"), [(False, 1), (True, 0)])
def test_a_cow_that_one_look_misses_stays_if_her_pixels_are_the_same(changed, kept):
    known = Detections(np.array([[0.1, 0.1, 0.4, 0.4]]), np.array([[0.9]]))
    assert len(update_cows(known, known[:0], np.full((50, 50), changed)).sure()) == kept


def test_which_model_sees_a_video():
    alone, student = AccurateDetector(CARD, perfect_network), object()
    taught = AccurateDetector(CARD, perfect_network, fast=student)
    assert [plan_frames(alone, every_s).follows for every_s in (0.2, 2, 10)] == [True, True, False]
    assert [plan_frames(taught, every_s).detector for every_s in (0.2, 10)] == [student, taught]
