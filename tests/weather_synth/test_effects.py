import albumentations as A
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weather_synth import WEATHERS, fog, low_light, scatter, transforms, transmittance

WHITE = {np.uint8: 255, np.uint16: 65535, np.float32: 1, np.float64: 1}
PHOTO = np.random.default_rng(0).integers(40, 200, (90, 120, 3), np.uint8)


@pytest.mark.parametrize(("dtype", "white"), WHITE.items())
def test_scatter_is_the_papers_equation(dtype, white):
    scene = (PHOTO / 255 * white).astype(dtype)
    t = np.linspace(0, 1, 90 * 120).reshape(90, 120)
    light = (0.8, 0.6, 0.2)
    expected = scene * t[..., None] + np.multiply(light, white) * (1 - t[..., None])
    # Bytes are rounded three times: t, and each of the two terms.
    np.testing.assert_allclose(scatter(scene, t, light), expected, atol={255: 1.5, 65535: 1, 1: 1e-4}[white])


def test_transmittance_varies_over_the_image():
    t = transmittance((90, 120), 1.0, np.random.default_rng(0))
    assert 0 < t.min() < t.max() - 0.1 < 0.9
    assert min(t.std(0).min(), t.std(1).min()) > 0.005


@pytest.mark.parametrize("effect", WEATHERS.values())
@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([(), (1,), (3,)]),
    st.sampled_from(list(WHITE)),
    st.integers(0, 99),
)
def test_keeps_size_dtype_and_its_input_and_repeats(effect, height, width, channels, dtype, seed):
    image = (np.random.default_rng(seed).random((height, width, *channels)) * WHITE[dtype]).astype(dtype)
    before = image.copy()
    result = effect(image, None, seed)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert 0 <= result.min() <= result.max() <= WHITE[dtype]
    np.testing.assert_array_equal(image, before)
    np.testing.assert_array_equal(result, effect(image, None, seed))


@pytest.mark.parametrize("effect", WEATHERS.values())
def test_strength_and_seed_matter(effect):
    change = [np.abs(effect(PHOTO, strength, 1).astype(int) - PHOTO).mean() for strength in (0, 0.3, 1)]
    assert change[0] == 0 < change[1] < change[2]
    assert (effect(PHOTO, 0.7, 1) != effect(PHOTO, 0.7, 2)).any()


def test_fog_flattens_and_night_darkens():
    assert fog(PHOTO, 1, 0).std() < 0.6 * PHOTO.std()
    assert low_light(PHOTO, 1, 0).mean() < 0.4 * PHOTO.mean()


@pytest.mark.parametrize(
    ("image", "strength"), [(PHOTO, 1.5), (PHOTO.astype(int), 0.5), (np.zeros((4, 4, 4), np.uint8), 0.5)]
)
def test_what_has_no_meaning_is_refused(image, strength):
    with pytest.raises(ValueError, match=r"strength|weather needs"):
        fog(image, strength)


@pytest.mark.parametrize("name", ["RandomWeather", "Fog", "Rain", "Snow", "Dust", "LowLight", "Glare"])
def test_transforms_are_seeded_serializable_and_leave_boxes(name):
    def run(transform):
        pipeline = A.Compose([transform], seed=3, bbox_params=A.BboxParams("pascal_voc", ["labels"]))
        return pipeline(image=PHOTO, bboxes=[(10, 20, 50, 60)], labels=[1])

    transform = getattr(transforms, name)(strength=(0.8, 0.9), p=1)
    first, again = run(transform), run(A.from_dict(A.to_dict(transform)))
    assert (first["image"] != PHOTO).any()
    np.testing.assert_array_equal(first["image"], again["image"])
    np.testing.assert_allclose(first["bboxes"], [(10, 20, 50, 60)], atol=1e-4)
