"""A far faster search, made for ALG: its states fit two words once the items are renamed."""
