# A pretrained vocoder, so stage 6 trains nothing. train_vocoder.yaml trains the paper's HiFi-GAN.
type: vocos
weights: charactr/vocos-mel-24khz
