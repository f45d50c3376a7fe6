"""Numbers, dates, weekdays, times and versions in Japanese and English text, by meaning and not by spelling."""
