"""Times every operation through every interface, on one small and four large inputs. See docs/data-speed.md."""
