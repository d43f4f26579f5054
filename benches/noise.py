"""Print the points of accuracy that each kind of noise in the test texts costs.

python benches/noise.py [CORPUS ...]
"""

import base64
import random
import sys
import uuid

import numpy as np
from inputs import load_dataset

from fastncd.methods import make_method

CORPORA = ["sample", "banking77", "trec", "thucnews", "r8", "languages", "bbbp"]
TEST_ROWS = 2000
FOOTER = (
    "This message and any attachments are confidential and intended solely for the use of the "
    "individual or entity to whom they are addressed. If you have received this message in error, "
    "please notify the sender immediately and delete it from your system. Any unauthorised review, "
    "use, disclosure or distribution is prohibited. The company accepts no liability for damage "
    "caused by any virus transmitted by this email. Opinions expressed are those of the author and "
    "do not necessarily represent those of the company. Please consider the environment before "
    "printing this email."
)
draw = random.Random(0)
NOISE = {
    "Ref 0000000000001234": lambda text: f"{text} Ref 0000000000001234",
    "72 dashes": lambda text: f"{text}\n{'-' * 72}",
    "40 dots, with no space": lambda text: text + "." * 40,
    "A UUID": lambda text: f"{text} {uuid.UUID(int=draw.getrandbits(128))}",
    "A link": lambda text: f"{text} https://www.example.com/news/item?id={draw.getrandbits(30)}",
    "200 bytes of Base64": lambda text: f"{text} {base64.b64encode(draw.randbytes(150)).decode()}",
    "Six numbers": lambda text: " ".join([text, *(str(draw.getrandbits(12)) for _ in range(6))]),
    "A date and time in front": lambda text: f"2026-03-{draw.randint(10, 28)} 10:41:07 {text}",
    "No-break spaces": lambda text: text.replace(" ", "\xa0"),
    "A long disclaimer": lambda text: f"{text}\n\n{FOOTER}",
}


def losses(method, corpus):
    texts, labels, queries, truth = load_dataset(corpus)
    model, queries, truth = (
        make_method(method).fit(texts, labels),
        queries[:TEST_ROWS],
        truth[:TEST_ROWS],
    )
    noisy = [model.score([add(text) for text in queries], truth) for add in NOISE.values()]
    return 100 * (model.score(queries, truth) - np.array(noisy))


def main(corpora):
    ours, theirs = (
        [losses(method, name) for name in corpora] for method in ("mixture", "wordchar-svm")
    )
    print(f"| mixture / wordchar-svm | {' | '.join(corpora)} |\n|---|{'--:|' * len(corpora)}")
    for row, kind in enumerate(NOISE):
        cells = (f"{a[row]:.1f} / {b[row]:.1f}" for a, b in zip(ours, theirs, strict=True))
        print(f"| {kind} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or CORPORA)
