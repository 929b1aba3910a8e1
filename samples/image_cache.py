"""Fills a cache with 32 images of 1 MiB, all allocated by one function."""

IMAGES = 32
IMAGE_BYTES = 1024 * 1024


def load_image() -> bytearray:
    return bytearray(IMAGE_BYTES)


def fill_cache() -> list[bytearray]:
    return [load_image() for _ in range(IMAGES)]


if __name__ == "__main__":
    cache = fill_cache()
    print(f"cached {len(cache)} images")
