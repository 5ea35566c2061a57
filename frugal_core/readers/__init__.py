"""Files in, values out: traces, tables, questions, votes and conversations."""
