from collections import Counter

from hypothesis import example, given
from hypothesis import strategies as st

from memories.indexing.entries import count_terms
from nlp.terms import index_terms


@given(st.text() | st.text("an't1,._+# \n\u0301\u200b\u00a0自行车"))
@example("I won't pay 1,200.50 for C++ at Café Müller: ERR_CONN_4471 " + "我的自行车是绿色的" * 9)
def test_terms_counted_word_by_word_are_those_of_the_whole_text(text):
    assert count_terms(text) == Counter(index_terms(text))
    assert not any(character in term for term in count_terms(text) for character in "\\\t\r\n")
