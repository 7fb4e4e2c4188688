"""Outside file formats. Their conventions stop here."""
