"""The action units of the Facial Action Coding System (Ekman and Friesen, 1978) that are estimated."""

ACTIONS = tuple(f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 15, 17, 20, 24, 25, 26))
