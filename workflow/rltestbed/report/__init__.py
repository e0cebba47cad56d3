"""From tables to Markdown. Every sentence that states an outcome is computed from them."""
