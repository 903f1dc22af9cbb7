"""What a statement can be about: kinds rank anchors, and the finer topics match them to questions."""

from enum import Enum, StrEnum, auto


class Kind(StrEnum):
    """In order of importance."""

    HEALTH = "health"
    NAME = "name"
    PREFERENCE = "preference"
    FAMILY = "family"
    WORK = "work"
    HOME = "home"


class Topic(Enum):
    ALLERGY = auto()
    CONDITION = auto()
    MEDICATION = auto()
    DIET = auto()
    BLOOD_TYPE = auto()
    NAME = auto()
    PRONOUNS = auto()
    AGE = auto()
    BIRTHDAY = auto()
    INSTRUCTION = auto()
    TASTE = auto()
    RELATIVE = auto()
    JOB = auto()
    EMPLOYER = auto()
    FIELD = auto()
    SCHOOL = auto()
    FORMER_WORK = auto()
    RESIDENCE = auto()
    ORIGIN = auto()
    LANGUAGE = auto()
    FORMER_HOME = auto()


KIND_OF = {
    topic: kind
    for kind, topics in {
        Kind.HEALTH: [Topic.ALLERGY, Topic.CONDITION, Topic.MEDICATION, Topic.DIET, Topic.BLOOD_TYPE],
        Kind.NAME: [Topic.NAME, Topic.PRONOUNS, Topic.AGE, Topic.BIRTHDAY],
        Kind.PREFERENCE: [Topic.INSTRUCTION, Topic.TASTE],
        Kind.FAMILY: [Topic.RELATIVE],
        Kind.WORK: [Topic.JOB, Topic.EMPLOYER, Topic.FIELD, Topic.SCHOOL, Topic.FORMER_WORK],
        Kind.HOME: [Topic.RESIDENCE, Topic.ORIGIN, Topic.LANGUAGE, Topic.FORMER_HOME],
    }.items()
    for topic in topics
}
