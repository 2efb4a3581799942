"""A file for each kind of silent fault: its spellings, marked with @fault, and its healthy look-alikes."""
