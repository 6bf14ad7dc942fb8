"""Every share of the budget, and every size, that trimming goes by."""

#: A message over this is large. A large one is shortened to it.
LARGE = 0.5
#: A step whose calls take more than this goes alone, so that it doesn't cost all those before it.
OVERSIZED_STEP = 0.6
#: For the steps whose results are cleared. Beyond that, the oldest steps go.
CLEARED_STEPS = 0.5
#: What outlives the turns around it. First, an agent's task together with the user's later words.
USERS_WORDS = 0.25
#: Any one of those later messages.
ONE_MESSAGE = 0.125
#: The first message of a plain chat, which is where standing instructions are.
FIRST_MESSAGE = 0.1
#: Each tool's newest step, such as a skill that was loaded or a list of things to do.
NEWEST_STEPS = 0.25
OLDER_SYSTEM_MESSAGES = 0.1
#: The note that stands for dropped messages.
GAP_NOTE = 0.05
#: The user's latest message keeps this much before system text is touched.
LATEST_MESSAGE = 0.25
#: With `step_tokens="auto"`. At a quarter, a small window would lose its cache at every fifth turn.
AUTO_STEP = 0.3
#: A step frees at most this share of the room that is left beside what stays.
LARGEST_STEP = 0.5
#: Less room than this, or than `PART_TOKENS`, is not worth a part of a message.
LEAST_PART = 0.05

PART_TOKENS = 50
#: Clearing a result must save this much. So a short answer, such as a user's "No", is never lost.
LEAST_SAVED_TOKENS = 90
#: A reply that stays only to keep the turns in order is whole up to this size, and else a note.
SHORT_REPLY_TOKENS = 50
SENTENCE_TOKENS = 20
