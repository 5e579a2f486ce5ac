"""Operations on the whole archive that reach into every feature, such as forgetting."""
