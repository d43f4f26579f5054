import pytest

from fastncd import read_table


@pytest.mark.parametrize(
    "text",
    [
        '<meta charset="koi8-r"> é',
        "+AGEAYgBj- ~{abc~}",
        "\x1b$B\x1b(B",
        "é",
        "\0é",
        "\x01\x02" * 99,
    ],
)
def test_utf8_is_never_misread(write, text):
    path = write("t.txt", "filler\n" * 50_000 + text)
    assert read_table(path).texts[-1] == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("I don’t know", "cp1252"),
        ('<meta charset="koi8-r"> café crème', "cp1252"),
        ("a stray \0 before the café", "cp1252"),
        ("주문한 물건이 아직 도착하지 않았습니다", "cp949"),
        ("พัสดุของฉันอยู่ที่ไหน รอมาหนึ่งสัปดาห์แล้ว", "cp874"),
        ("I don’t want the £20 café voucher", "cp1252"),
        ("Привет, где мой заказ? Я жду уже целую неделю", "cp1251"),
        ("我的包裹在哪里?我已经等了一个星期", "gbk"),
        ("荷物はどこですか。一週間待っています", "cp932"),
    ],
)
def test_another_encoding_far_down_the_file(write, text, encoding):
    table = read_table(write("t.txt", ("The parcel is late\n" * 20_000 + text).encode(encoding)))
    assert table.texts[-1] == text
    assert "`encoding`" in table.notes[0]
    assert text[-5:] in table.notes[0] or text[:12] in table.notes[0]


def test_a_named_encoding(write):
    path = write("t.txt", "kőműves".encode("cp852"))
    assert read_table(path, encoding="cp852").texts == ["kőműves"]
    with pytest.raises(ValueError, match="line 1: not valid utf-16"):
        read_table(path, encoding="utf-16")
    with pytest.raises(ValueError, match="not a text encoding"):
        read_table(write("t.txt", "a"), encoding="klingon")
