"""Forms: several named fields on a printed page, described once and read on every copy."""
