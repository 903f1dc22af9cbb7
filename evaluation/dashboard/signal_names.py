"""The ranker's signals in words, by family. One that is not listed shows under its own name."""

from routing.contributions import RETIRED

OTHER = "Other"
_FAMILIES = {
    "Words": {
        "keyword": "Keyword match (BM25)",
        "keyword_rank": "Place by keywords",
        "coverage": "Share of the question's words",
        "holds_every_term": "Holds every word",
        "holds_identifier": "Holds the identifier",
        "literal_coverage": "Holds the literal text",
        "side_words": "Shares the question's lesser words",
        "keyword_for_when": "Keyword match, for a “when”",
        "note_keyword": "Keyword match, as a note",
        "prompt_coverage": "Share of the words, as a user's message",
        "assistant_adds_terms": "A reply that adds the question's words",
    },
    "Meaning": {
        "semantic": "Close in meaning",
        "semantic_squared": "Very close or very far in meaning",
        "semantic_rank": "Place by meaning",
        "note_semantic": "Close in meaning, as a note",
        "prompt_semantic": "Close in meaning, as a user's message",
        "assistant_semantic": "Close in meaning, as a reply",
        "distinctly_close": "Closer in meaning than the talk around the subject",
        "cross_encoder": "The cross-encoder's reading",
    },
    "Context": {
        "keyword_before": "Keywords in the message before",
        "keyword_before_2": "Keywords two messages before",
        "keyword_after": "Keywords in the message after",
        "keyword_after_2": "Keywords two messages after",
        "semantic_before": "Meaning of the message before",
        "semantic_before_2": "Meaning two messages before",
        "semantic_after": "Meaning of the message after",
        "semantic_after_2": "Meaning two messages after",
        "turn_coverage": "Share of the words in its turn",
        "window_coverage": "Share of the words around it",
        "answers_keyword": "Answers a question with these words",
        "answers_semantic": "Answers a question of this meaning",
        "reply_keyword": "Keywords in the reply to it",
        "conversation_keyword": "Keywords in its conversation",
        "conversation_best_keyword": "Its conversation's best keyword match",
        "conversation_best_semantic": "Its conversation's closest message",
        "conversation_top_semantic": "Its conversation's three closest messages",
        "early_in_conversation": "Early in its conversation",
        "first_mention": "First mention, not an echo",
        "repeats_earlier": "Repeats an earlier message",
        "brings_up_terms": "Brings up the question's words",
        "lead_up_coverage": "Share of the words in it and just before",
        "conversation_coverage": "Share of the words in its conversation",
        "subject_raised": "The subject was raised shortly before",
        "opens_conversation": "Opens its conversation",
    },
    "Speaker": {
        "speaker_named": "The question names its speaker",
        "speaker_named_first": "The question names its speaker first",
        "addresses_named": "Says the name of a speaker in the question",
        "assistant": "Written by the assistant",
        "assistant_asked_for": "The assistant's words were asked for",
        "assistant_when_self_asked_for": "A reply, where one's own words were asked for",
        "assistant_long": "A long reply",
        "assistant_for_overview": "A reply, where an overview was asked for",
        "prompt": "A user's message to the assistant",
        "prompt_length": "Length, as a user's message",
        "prompt_reacts": "Only reacts to a reply",
        "note": "A note",
    },
    "Time": {
        "in_period": "In the period named",
        "in_relative_period": "In the period named, such as last week",
        "note_in_period": "A note from the period named",
        "just_after_period": "Just after the period named",
        "near_period": "Near the period named",
        "looks_back_on_period": "Has words of time, just after the period named",
        "freshness": "Recent",
        "prefer_recent": "Recent memories were asked for",
        "whole_period": "The question names only this period",
        "version": "The version of the fact that was asked for",
    },
    "Wording": {
        "length": "Length",
        "asks": "Asks something",
        "ends_asking": "Ends with a question",
        "follows_question": "Follows a question",
        "time_words": "Has words of time",
        "time_words_for_when": "Has words of time, for a “when”",
        "numbers": "Has numbers",
        "numbers_for_quantity": "Has numbers, for a “how many”",
        "names": "Has names",
        "names_for_which": "Has names, for a “which”",
        "first_person": "In the first person",
        "second_person": "In the second person",
        "standing_preference": "States a preference",
        "tells_of_the_past": "Tells of the past",
        "past_for_past": "Tells of the past, for a question about it",
    },
    OTHER: {"formula": "The strategy's own formula", RETIRED: "Signals that have since been removed"},
}
COLOURS = dict(zip(_FAMILIES, ("level-2", "accent", "level-3", "amber", "rose", "level-1", "grey"), strict=True))


def family_of(signal: str) -> str:
    return next((family for family, labels in _FAMILIES.items() if signal in labels), OTHER)


def label_of(signal: str) -> str:
    return _FAMILIES[family_of(signal)].get(signal) or signal.replace("_", " ").capitalize()
