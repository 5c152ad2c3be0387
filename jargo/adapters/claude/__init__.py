"""Claude's own rules, which hold in the Messages format and behind Bedrock's Converse."""
