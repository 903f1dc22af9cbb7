from tokenizers import Tokenizer, models

from inference.tokenizer import load_tokenizer


def test_tokenizers_keep_their_own_words_and_limits_whether_or_not_they_share_a_vocabulary(tmp_path):
    def load(name, *words):
        vocabulary = {word: number for number, word in enumerate(["[UNK]", *words])}
        Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]")).save(str(tmp_path / name))
        return load_tokenizer(tmp_path / name)

    short, same, other = load("short", "tea", "##pot"), load("same", "tea", "##pot"), load("other", "##pot", "tea")
    short.enable_truncation(1)
    assert [each.encode("teapot").ids for each in (short, same, other)] == [[1], [1, 2], [2, 1]]
