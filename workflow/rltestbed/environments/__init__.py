"""Problems to learn: bandits, and MDPs as sparse tables."""
