def play(env, steps):
    env.reset()
    for _ in range(steps):
        env.step(0)
