"""The ranker's signals in words, by family. One that is not listed shows under its own name.

A signal that is true or false of a memory is worded as a statement, and one that has degrees as a measure.
"""

from routing.contributions import RETIRED

OTHER = "Other"
_FAMILIES = {
    "Words": {
        "word_match": "How well its words match",
        "note_alone_holds_all": "The only note with all the words",
        "holds_identifier": "Holds the identifier",
        "literal_coverage": "Share of the literal text that it holds",
    },
    "Meaning": {
        "meaning_match": "How close it is in meaning",
        "statement": "How close its closest statement is",
        "statement_rank": "The place of that statement among the others",
        "distinctly_close": "How close it is in meaning, beside the rest on the subject",
        "agrees_with_the_best": "How close it is to the other best",
        "cross_encoder": "The cross-encoder's reading",
    },
    "Context": {
        "neighbours": "What is said around it, if anything",
        "conversation": "How the rest of its conversation matches",
        "answers_keyword": "Answers a question with these words",
        "answers_semantic": "How close in meaning the question before it is",
        "reply_keyword": "Keywords in the reply to it",
        "first_mention": "How it matches, beside what was said earlier",
        "repeats_earlier": "How much it resembles an earlier message",
        "follows_a_close_one": "How close in meaning the message before it is",
        "subject_raised": "How well the messages shortly before it match",
        "behind_in_conversation": "Its standing within its conversation",
        "prompt_echoes": "Follows a reply with these words",
        "opens_conversation": "Opens its conversation",
    },
    "Speaker": {
        "speaker_named": "The question names its speaker",
        "speaker_named_first": "The question names its speaker first",
        "assistant": "Written by the assistant",
        "assistant_asked_for": "The assistant's words were asked for",
        "assistant_when_self_asked_for": "A reply, where one's own words were asked for",
        "assistant_long": "A long reply",
        "assistant_for_overview": "A reply, where an overview was asked for",
        "prompt": "A user's message to the assistant",
        "prompt_length": "Length, as a user's message",
        "only_asks_alike": "Only asks much the same",
        "prompt_resolves": "Says what one will do",
        "note": "A note or a page",
    },
    "Time": {
        "in_period": "In the period named",
        "note_in_period": "A note from the period named",
        "just_after_period": "How soon after the period named",
        "near_period": "How near the period named",
        "freshness": "Its age",
        "prefer_recent": "Recent memories were asked for",
        "whole_period": "The question names only this period",
        "version": "The version of the fact that was asked for",
    },
    "Wording": {
        "length": "Length",
        "asks": "Asks something",
        "ends_asking": "Ends with a question",
        "follows_question": "Follows a question",
        "time_words_for_when": "Has words of time, for a “when”",
        "numbers_for_quantity": "Has numbers, for a “how many”",
        "names": "Has names",
        "names_for_which": "Has names, for a “which”",
        "standing_preference": "States a preference",
        "standing_choice": "Prefers one thing to another",
        "standing_instruction": "A standing instruction on the subject",
        "tells": "Tells something, and does not only ask",
        "tells_of_the_past": "Tells of the past",
        "past_for_past": "Tells of the past, for a question about it",
    },
    OTHER: {
        "formula": "The strategy's own formula",
        "baseline": "Evens out the kinds of memory",
        RETIRED: "Signals that an earlier version recorded",
    },
}
COLOURS = dict(zip(_FAMILIES, ("level-2", "accent", "level-3", "amber", "rose", "level-1", "grey"), strict=True))


def family_of(signal: str) -> str:
    return next((family for family, labels in _FAMILIES.items() if signal in labels), OTHER)


def label_of(signal: str) -> str:
    return _FAMILIES[family_of(signal)].get(signal) or signal.replace("_", " ").capitalize()
