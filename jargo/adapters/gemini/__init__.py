"""Gemini's generateContent format, on the Gemini API and Vertex AI, and its Live dialect."""
