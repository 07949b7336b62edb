# The paper's top-k sampling: the AR reads back every token that it drew.
top_k: [20, 50]
temperature: [0.7, 0.9]
flow_steps: 6
flow_temperature: 0.8
