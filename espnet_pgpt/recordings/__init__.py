"""From long recordings to clips with transcripts, which a person can hear and correct."""
