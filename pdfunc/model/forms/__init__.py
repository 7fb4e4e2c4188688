"""Forms: from parameters to PDFs."""
