"""Folded phrases that stand for "no value"."""

from mdm_platform.standardizers.vocabulary import terms

#: The empty phrase is what "-", "?" and blanks fold to.
IN_NAMES = terms("placeholders", "anywhere") | {""}
IN_TEXT = IN_NAMES | terms("placeholders", "outside_names")
IN_DETAILS = IN_TEXT | terms("placeholders", "in_details")

#: Digits typed to get past a form: one digit repeated, or a run along the keyboard.
FILLER_DIGITS = "0+|" + "|".join(f"{digit}{{6,}}" for digit in "123456789") + "|0?1234567(?:8|89|890)?|9876543210?"
