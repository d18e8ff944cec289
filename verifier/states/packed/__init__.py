"""A far faster search, made for ALG: its states fit three words once the items are renamed."""
