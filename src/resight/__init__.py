"""Find one particular object, logo or place in photos and videos."""
