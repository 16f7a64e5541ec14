"""A small Python program to probe: it calls tally once, and clean for each of 300 words."""


def clean(word: str) -> str:
    return word.strip(".,").lower()


def tally(text: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word in map(clean, text.split()):
        counts[word] = counts.get(word, 0) + 1
    return counts


print(tally("Probe, record, report. " * 100))
