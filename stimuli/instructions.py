"""What each built-in task tells its participants, by the keys of a study file's [text]."""

_STREAMS = (
    "You will hear sequences of tones. Sometimes they hang together as ONE stream. "
    "Sometimes they split into TWO streams, a high one and a low one.\n\n"
)
_ORDER_KEYS = (
    "When both have ended, press {first_key} for the same order, "
    "or {second_key} for a different order. If you cannot tell, guess."
)

STREAM_REPORT = {
    "instructions": _STREAMS + "When a sequence has ended, say how it sounded at its end: "
    "{first_key} for one stream, {second_key} for two. Do not try to hear it either way.",
    "first_answer": "One stream",
    "second_answer": "Two streams",
    "first_example": "These tones are close in pitch. They hang together.",
    "second_example": "These tones are far apart. High and low go their own ways.",
    "question": "How did it sound at the end?",
}

HELD_KEYS = STREAM_REPORT | {
    "instructions": _STREAMS
    + "While the tones play, HOLD {first_key} as long as you hear one stream, and "
    "HOLD {second_key} as long as you hear two. Change keys whenever the sound changes "
    "for you. Do not try to hear it either way.",
    "question": "Hold the key for what you hear",
}

ADJUST = STREAM_REPORT | {
    "instructions": _STREAMS
    + "When asked how a sequence sounded, press {first_key} for one stream, "
    "or {second_key} for two. Later you will set the speed of the tones yourself.",
    "start_text": "Now a run of tones comes again and again. UP makes it faster, and DOWN slower. "
    "Speed it up until it just splits into two streams, and then press SPACE.",
}

ORDER = {
    "instructions": "You will hear two repeating sequences of tones, one after the other. "
    "Do their tones come in the same order? Where they begin does not matter.\n\n" + _ORDER_KEYS,
    "first_answer": "Same order",
    "second_answer": "Different order",
    "first_example": "The tones follow each other in the same way both times.",
    "second_example": "The second time, the tones follow each other in another way.",
    "start_text": "From now on there is no feedback, and many pairs are harder.",
    "question": "Was the order the same?",
}

DELAY = {
    "instructions": "You will hear two sequences of tones in groups of three. In one of them the "
    "rhythm is even. In the other, the middle tone of every group comes LATE.\n\n"
    "When both have ended, press {first_key} if the late tones were in the first, or "
    "{second_key} if they were in the second. If you cannot tell, guess.",
    "first_answer": "The first",
    "second_answer": "The second",
    "first_example": "In the first sequence, the middle tones come late.",
    "second_example": "In the second sequence, the middle tones come late.",
    "start_text": "From now on there is no feedback. The difference will become so small that you "
    "often have to guess.",
    "question": "Which had the late tones?",
}

STANDARD_THEN_MIXTURE = {
    "instructions": "You will hear three tones, repeating. Then you will hear the same three mixed "
    "with three others. Do the first three still come in the same order?\n\n" + _ORDER_KEYS
}
